"""One reading layer for the command line and the API.

Each reader takes a path or the object in memory, never changes it, and appends a sentence to
`notes` for all that it drops, merges or assumes. Bad input raises `InputError`.
"""

from foreshock.io.download import fetch
from foreshock.io.expression import read_expression
from foreshock.io.gene_sets import read_gene_sets
from foreshock.io.genes import gene_lookup, identifier_kind
from foreshock.io.labels import find_column, find_label, matching_rows
from foreshock.io.matrix import Expression
from foreshock.io.network import read_network
from foreshock.io.overview import inspect_file
from foreshock.io.positions import chromosome_name, read_positions
from foreshock.io.series import read_series
from foreshock.io.tables import read_table
from foreshock.io.times import parse_time

__all__ = [
    "Expression",
    "chromosome_name",
    "fetch",
    "find_column",
    "find_label",
    "gene_lookup",
    "identifier_kind",
    "inspect_file",
    "matching_rows",
    "parse_time",
    "read_expression",
    "read_gene_sets",
    "read_network",
    "read_positions",
    "read_series",
    "read_table",
]
