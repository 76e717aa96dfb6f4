import pandas as pd
import pytest

from foreshock import InputError
from foreshock.genome.assemblies import DATA, locate
from foreshock.genome.layout import place_genes
from foreshock.io import read_expression


def place(table, positions=None, assembly=None):
    notes = []
    layout, found = place_genes(read_expression(table), positions, assembly, notes)
    return layout.genes, found, " ".join(notes)


def test_every_kind_of_identifier_finds_its_gene():
    places = locate(pd.Index(["TP53", "tp53", "ENSG00000141510.17", "7157", "SEPTIN2", "SEPT2", "nothing"]), "GRCh38")
    assert places["start"].iloc[:4].tolist() == [7_661_779] * 4
    assert places.loc["SEPT2"].equals(places.loc["SEPTIN2"])
    assert places.loc["nothing"].isna().all()
    assert locate(pd.Index(["Trp53"]), "GRCm38")["chromosome"].item() == "11"


@pytest.mark.parametrize("column", ["symbol", "ensembl"])
def test_bundled_positions_give_order_arms_and_a_note_of_the_unmatched(human, noise, column):
    genes, assembly, notes = place(noise([*human[column], "MADE-UP"]))
    assert assembly == "GRCh38" and "MADE-UP" in notes and len(genes) == len(human)
    assert list(genes["chromosome"].unique()) == [*map(str, range(1, 23)), "X", "Y"]
    assert genes.iloc[0][["arm", "cytoband"]].tolist() == ["1p", "1p36.33"]


def test_the_species_is_told_by_spelling_and_must_agree(human, noise):
    mouse = pd.read_parquet(DATA / "GRCm38.genes.parquet")["symbol"][:20_000:40].unique()
    assert place(noise(mouse))[1] == "GRCm38"
    with pytest.raises(InputError, match="another species"):
        place(noise(human.index), "GRCm38")


def test_row_numbers_are_not_entrez_ids_but_a_column_of_symbols_serves(human, noise):
    table = noise(map(str, range(1, 501)))
    with pytest.raises(InputError, match="--platform"):
        place(table, "GRCh38")
    assert len(place(table.assign(symbol=human.index[:500]))[0]) == 500


def test_the_assembly_of_own_positions_is_recognised(human, noise):
    old = locate(human.index, "GRCh37").dropna()
    table = noise(old.index).assign(chromosome=old["chromosome"], position=old["start"])
    assert place(table)[1] == "GRCh37"
    unknown = table.rename(index="probe {}".format)
    genes, assembly, notes = place(unknown)
    assert assembly is None and "--assembly" in notes and genes["arm"].equals(genes["chromosome"])
    assert place(unknown, assembly="hg19")[0]["arm"].iloc[0] == "1p"


def test_a_position_file_with_old_names_and_mitochondria(noise, tmp_path):
    chromosomes = ["chr10", "chr2", "23", "chrM"] * 20
    (tmp_path / "order.txt").write_text(
        "".join(f"g{i}\t{name}\t{900 - i}\t999\n" for i, name in enumerate(chromosomes))
    )
    genes, _, notes = place(noise([f"g{i}" for i in range(80)]), tmp_path / "order.txt")
    assert list(genes["chromosome"].unique()) == ["2", "10", "X"] and genes.index[0] == "g77"
    assert "Mitochondrial genes were left out (20)" in notes
