//! The sources keep to the order of the folders, and no files import each other in a cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// Each may import only from those before it.
const ORDER: [&str; 11] = [
    "error",
    "observe",
    "placement",
    "graph",
    "simulation",
    "settings",
    "executors",
    "coherence",
    "recovery",
    "dispatch",
    "engine",
];

/// For each folder, which of its files and subfolders import which others.
type Imports = BTreeMap<PathBuf, BTreeSet<[String; 2]>>;

/// `module` is a path under `root`, with no extension.
fn collect(root: &Path, module: &Path, imports: &mut Imports) {
    if let Ok(children) = fs::read_dir(root.join(module)) {
        for child in children {
            collect(root, &module.join(child.unwrap().path().file_stem().unwrap()), imports);
        }
        return;
    }
    let text = fs::read_to_string(root.join(module).with_extension("rs")).unwrap();
    let code = text.lines().take_while(|line| *line != "#[cfg(test)]");
    let words = code.flat_map(|line| {
        let line = line.split("//").next().unwrap();
        line.split(|letter: char| !letter.is_alphanumeric() && !"_:".contains(letter))
    });
    for word in words {
        let target = match word.split_once("::") {
            Some(("crate", rest)) => PathBuf::from_iter(rest.split("::")),
            Some(("super", rest)) => module.with_file_name(rest.replace("::", "/")),
            _ => continue,
        };
        let shared = module.iter().zip(&target).take_while(|(ours, theirs)| ours == theirs).count();
        let folder = PathBuf::from_iter(module.iter().take(shared));
        let ends = [module, &target]
            .map(|path| path.iter().nth(shared).unwrap_or_default().to_str().unwrap().to_owned());
        let imported = root.join(&folder).join(&ends[1]);
        let is_module =
            !ends[1].is_empty() && (imported.is_dir() || imported.with_extension("rs").is_file());
        assert!(is_module, "{module:?} must name the module that {word} comes from");
        imports.entry(folder).or_default().insert(ends);
    }
}

fn imports() -> Imports {
    let mut imports = Imports::new();
    collect(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), Path::new(""), &mut imports);
    imports
}

#[test]
fn folders_import_only_from_earlier_ones() {
    let rank = |name| ORDER.iter().position(|known| known == name).expect("it is in the order");
    for [user, used] in &imports()[Path::new("")] {
        assert!(rank(used) < rank(user), "{user} imports from {used}");
    }
}

#[test]
fn no_imports_form_a_cycle() {
    for (folder, mut edges) in imports() {
        // An import of a module that imports nothing is in no cycle.
        while let Some(last) =
            edges.iter().find(|[_, used]| edges.iter().all(|[user, _]| user != used))
        {
            edges.remove(&last.clone());
        }
        assert!(edges.is_empty(), "in {folder:?}: {edges:?}");
    }
}
