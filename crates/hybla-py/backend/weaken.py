"""Makes a library's references to Python weak, so that programs without Python can load it.

No linker flag does that for chosen symbols, and stable Rust has no weak references.

    python weaken.py LIBRARY
"""

import sys
from pathlib import Path
from typing import cast

from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection


def weaken(library: Path) -> None:
    """Changes the binding of those symbols in place, and no other byte."""
    with library.open("r+b") as file:
        elf = ELFFile(file)
        table = cast(SymbolTableSection, elf.get_section_by_name(".dynsym"))
        entries = {
            table["sh_offset"] + index * table["sh_entsize"]: symbol.entry
            for index, symbol in enumerate(table.iter_symbols())
            if symbol["st_shndx"] == "SHN_UNDEF" and symbol.name.startswith(("Py", "_Py"))
        }
        if not entries:
            raise ValueError(f"{library} does not refer to Python")
        for offset, entry in entries.items():
            entry["st_info"]["bind"] = "STB_WEAK"
            file.seek(offset)
            file.write(elf.structs.Elf_Sym.build(entry))


if __name__ == "__main__":
    weaken(Path(sys.argv[1]))
