//! Tables of numbers as people save and type them.

mod common;

use std::fs;

use common::{assert_refused, dense, fixture, gzip, read, read_with};
use hybla_io::{Role, Selection};
use ndarray::{Array2, array};
use num_complex::{Complex64, c64};

fn read_for(role: Role, text: &str) -> Result<Array2<f64>, String> {
    let file = read_with(text, Selection { name: None, role });
    file.and_then(|file| file.into_dense()).map_err(|error| error.to_string())
}

#[test]
fn every_spelling_gives_the_same_matrix() {
    let right = array![[4.0, -1.5, 0.0], [2.0, 5.0, 0.25], [0.0, 1.0, 3.0]];
    for name in ["titled.csv", "decimal_commas.csv", "blanks.txt"] {
        assert_eq!(dense::<f64>(fs::read(fixture("tables").join(name)).unwrap()), right, "{name}");
    }
    let clean = "4,-1.5,0\n2,5,0.25\n0,1,3\n";
    let mut texts = Vec::from_iter(
        [", ", ",\t", ";", " ; ", "\t", " ", "   "].map(|separator| clean.replace(',', separator)),
    );
    texts.extend([";", "\t", " "].map(|separator| clean.replace(',', separator).replace('.', ",")));
    texts.extend(
        ["\r\n", "\r", ",\n", "\n\n \n,,\n", " # note\n", " % note\n"]
            .map(|end| clean.replace('\n', end)),
    );
    texts.extend(
        [
            "\u{feff}",
            "Report 2024,,\n",
            "3x3 matrix\n",
            "x,y,z\n-,m,-\n",
            "Column 1,Column 2,Column 3\n",
            "Exported: 2024-01-05\n\ni,j,k\n",
            "\"# one, two\",,\n",
            "#1,2,3\n% 4,5,6\n",
            "sep=,\n",
        ]
        .map(|start| format!("{start}{clean}")),
    );
    texts.extend([
        format!("```csv\n{clean}```"),
        clean.replace('-', "\u{2212}"),
        "\"4\",\"-1,5\",0\n2,5,\"0,25\"\n0, \"1\", \"3\"".to_owned(),
    ]);
    for text in &texts {
        assert_eq!(read_for(Role::Any, text), Ok(right.clone()), "{text:?}");
    }
    let utf16 = format!("\u{feff}𝔸\n{clean}").encode_utf16().flat_map(u16::to_be_bytes).collect();
    for bytes in [utf16, gzip(clean), [b"Tr\xe4ger\n", clean.as_bytes()].concat()] {
        assert_eq!(dense::<f64>(bytes), right);
    }
}

#[test]
fn complex_numbers_are_read_as_numpy_and_matlab_write_them() {
    let matrix = dense::<Complex64>(fs::read(fixture("tables/complex.txt")).unwrap());
    assert_eq!(matrix, array![[c64(1.5, 0.2), c64(2.0, -3.0)], [c64(0.0, 4.0), c64(5.0, 0.0)]]);
}

#[test]
fn one_column_is_a_vector() {
    let file = read("1\n2\n3.5").unwrap();
    assert!(file.is_vector());
    assert_eq!(file.into_dense::<f64>().unwrap(), array![[1.0], [2.0], [3.5]]);
}

#[test]
fn a_doubtful_table_is_refused_with_its_line_and_cause() {
    for (text, line, cause) in [
        ("1,2,3\n4,,6", 2, "cell 2 is empty"),
        ("1,2,3\n4,5,", 2, "cell 3 is empty"),
        ("1\t2\t3\n4\t\t6", 2, "cell 2 is empty"),
        ("1,2,3\n,5,6", 2, "cell 1 is empty"),
        (",2,3\n4,5,6", 1, "the first cell is empty"),
        ("# note\n1 2 3\n\n4 5", 4, "has 2 number(s), but the first, on line 2, has 3"),
        ("1;2\n1,234;5", 2, "`1,234` is ambiguous"),
        ("\"1,234\",\"0,5\"\n0.5,1", 1, "`1,234` is ambiguous"),
        ("1,5;2\n1.234;5", 2, "`1.234` is ambiguous"),
        ("1;2\n1\u{a0}250,5;5", 2, "cell 1 is `1"),
        ("1 2\n1\u{a0}250 5", 2, "cell 1 is `1"),
        ("1\t2\n1 250\t5", 2, "cell 1 is `1 250`"),
        ("1\n5%\n", 2, "`5%`"),
        ("1;2\n3 %;4 %\n", 2, "`3 %`"),
        ("1 2\n3 1.#INF", 2, "`1.#INF`"),
        ("1\n#N/A\n2", 2, "`#N/A`"),
        ("1 2 3 4\nnan 1 2 3", 2, "non-finite value at (2,1)"),
        ("1,2.5\nTotal,2.5", 2, "`Total`"),
        // A spoilt first row must not pass for a title.
        ("#DIV/0!,2,3\n4,5,6", 1, "`#DIV/0!`"),
        ("about 1,2,3\n4,5,6", 1, "`about 1`"),
        ("about 1 2 3\n4 5 6", 1, "`about`"),
        ("x,y,3\n4,5,6", 1, "`x`"),
        ("n/a\n1.5\n2", 1, "`n/a`"),
        ("(4)\n1.5\n2", 1, "`(4)`"),
        (" - \n1.5\n2", 1, "`-`"),
        ("Err:502\n1.5\n2", 1, "`Err:502`"),
        ("*****\n1.5\n2", 1, "`*****`"),
        (" 1.00-2.00-3.00\n 2.00 3.00 4.00", 1, "`1.00-2.00-3.00`"),
        ("A =\n 1.0e+03 *\n 1.5 2 3\n 4 5 6", 2, "`*`"),
        ("1.5,2\n#####,3\n2.5,4", 2, "`#####`"),
        ("1.5\n#NB\n2", 2, "`#NB`"),
        ("b\n1.5\n\"\"\n2.5", 3, "cell 1 is empty"),
        ("5,000.50\n2,045.50", 1, "thousands separators"),
        ("5 000,50\n2 045,50", 1, "thousands separators"),
        ("1,2;\n3,4;", 1, "`1,2` is ambiguous"),
        // Labels and numbering.
        ("\"V1\" \"V2\"\n\"1\" 4.5 1\n\"2\" 2 3\n\"3\" 7 8", 2, "could be row numbers"),
        ("id,a,b\n0,4.5,1\n1,2,3\n2,7,8", 2, "could be row numbers"),
        ("name,x,y\nNorth East,1,2\nSouth,3,4", 2, "cell 1 is `North East`"),
        ("r1;1,5;2\nr2;3;4", 1, "cell 1 is `r1`"),
        ("r1 1,5 2\nr2 3 4", 1, "cell 1 is `r1`"),
        (",0,1\n0,4.0,1.0\n1,2.0,5.0", 1, "row numbers or labels"),
        ("\"\",\"V1\"\n\"7\",4\n\"9\",2", 1, "row numbers or labels"),
        ("id,x,y\n1,4,1\n2,2,5", 2, "could be row numbers"),
        ("0 4.5\n1 2.5\n2 0.5", 1, "could be row numbers"),
        ("0,1\n4.0,1.0\n2.0,5.0", 1, "could be a header"),
        ("2 2 3\n1 1 4\n2 1 1\n2 2 3", 1, "without its banner"),
        ("# note\n%%MatrixMarket matrix array complex general\n1 1\n2 3", 2, "may come before"),
        ("# Created by Octave 9\n# name: A\n1 2", 1, "Octave's text format"),
    ] {
        assert_refused(text, Some(line), cause);
    }
}

#[test]
fn counting_is_data_in_a_square_table_or_with_a_point() {
    assert_eq!(dense::<f64>("0 1\n1 0"), array![[0.0, 1.0], [1.0, 0.0]]);
    let fit = array![[1.0, 1.0], [2.0, 1.0], [3.0, 1.0]];
    assert_eq!(dense::<f64>("1.0 1\n2 1\n3 1"), fit);
    assert_eq!(read_for(Role::Coefficients, "1 1\n2 1\n3 1"), Ok(fit));
}

#[test]
fn one_comma_in_a_row_is_settled_by_the_file_or_the_role_or_refused() {
    let (one, two) = (array![[1.5], [7.25], [3.5]], array![[1.0, 5.0], [7.0, 25.0], [3.0, 5.0]]);
    let text = "1,5\n7,25\n3,5\n";
    for role in [Role::Any, Role::RightHandSide] {
        assert!(read_for(role, text).unwrap_err().contains("line 1: `1,5` is ambiguous"));
        assert_eq!(read_for(role, &format!("sep=;\n{text}")).as_ref(), Ok(&one));
        for text in [format!("sep=,\n{text}"), format!("x,y\n{text}"), text.replace("3,", "3.0,")] {
            assert_eq!(read_for(role, &text).as_ref(), Ok(&two), "{text}");
        }
    }
    assert_eq!(read_for(Role::Coefficients, text), Ok(two));

    let column = fs::read_to_string(fixture("tables/column.txt")).unwrap();
    assert_eq!(read_for(Role::RightHandSide, &column), Ok(array![[1.5], [2.0], [-3.25]]));
    assert!(read_for(Role::Coefficients, &column).unwrap_err().contains("line 3: this row has 1"));
    assert!(read_for(Role::RightHandSide, "1,234\n2").unwrap_err().contains("thousands"));
}
