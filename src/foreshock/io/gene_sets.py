"""Gene sets in the GMT format."""

from collections.abc import Mapping
from typing import Any

from foreshock.errors import InputError
from foreshock.io.files import is_path, read_text, reading
from foreshock.io.genes import match_genes
from foreshock.io.labels import as_names


def read_gene_sets(source: Any, genes: Any = None, *, notes: list[str] | None = None) -> dict[str, tuple[str, ...]]:
    """The members of each set, each once, from a GMT file or a mapping from names to genes.

    Given the measured `genes` (an Index or an Expression), sets keep only those, under their own
    identifiers; sets left empty are dropped, and it is an error if almost no genes match.
    """
    notes = [] if notes is None else notes
    with reading(source, "The gene sets"):
        if is_path(source):
            source = _parse_gmt(read_text(source, notes))
        elif not isinstance(source, Mapping) or any(isinstance(members, str) for members in source.values()):
            raise InputError("give the path of a GMT file, or a mapping from each set's name to a list of genes.")
        # A set has no order of its own, and results must not depend on the one it happens to have.
        listed = {
            str(name): as_names(sorted(members, key=str) if isinstance(members, set | frozenset) else members)
            for name, members in source.items()
        }
        if genes is not None:
            everyone = (gene for members in listed.values() for gene in members if gene)
            lookup = match_genes(everyone, genes, "the gene sets", notes)
            listed = {name: [lookup.get(gene, "") for gene in members] for name, members in listed.items()}
        return {name: tuple(dict.fromkeys(filter(None, members))) for name, members in listed.items() if any(members)}


def _parse_gmt(text: str) -> dict[str, list[str]]:
    sets: dict[str, list[str]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.startswith("#"):
            continue
        name, *fields = (field.strip().strip('"') for field in line.split("\t"))
        if not fields:
            raise InputError(
                f"row {number} is {line[:60]!r}. A GMT row has a name, a description and then the genes, split by tabs."
            )
        if sets.setdefault(name, fields[1:]) != fields[1:]:
            raise InputError(f"row {number} is a second, different set called '{name}'. Give each its own name.")
    if not any(map(any, sets.values())):
        raise InputError("no set in it has a gene. A GMT row has a name, a description and then the genes.")
    return sets
