"""Files about genes: networks, gene sets and positions."""

import gzip

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreshock.errors import InputError
from foreshock.io import identifier_kind, read_expression, read_gene_sets, read_network, read_positions

gene_names = st.sampled_from(["TP53", "NA", "MYC", "7157", "C1orf2", "HLA-A"])


def write(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def pairs(links):
    return sorted(sorted(pair) for pair in zip(links["gene1"], links["gene2"], strict=True))


@given(
    links=st.lists(st.tuples(gene_names, gene_names), max_size=15).map(lambda links: [("A", "B"), *links]),
    header=st.sampled_from(["", "gene1\tgene2\n", "#node1\tnode2\n", "Source\tTarget\n"]),
    delimiter=st.sampled_from("\t, "),
)
def test_each_link_is_kept_once(tmp_path_factory, links, header, delimiter):
    text = (header + "".join(f"{a}\t{b}\n" for a, b in links)).replace("\t", delimiter)
    expected = sorted(map(sorted, {frozenset(link) for link in links if link[0] != link[1]}))
    assert pairs(read_network(write(tmp_path_factory.mktemp("links"), "a.txt", text))) == expected
    assert pairs(read_network(links)) == expected


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "weight,to,from\n0.9,A,B\n0.1,A,C\n"),
        ("a.tsv", "left\tright\tr\nA\tB\t0.9\nA\tC\t0.1\n"),
        ("a.txt", "A B 0.9\nA C 0.1\n"),
        ("again.csv", "gene1,gene2,score\nA,B,0.1\nB,A,0.9\n"),
    ],
)
def test_scores_cut_the_links(tmp_path, name, text):
    assert pairs(read_network(write(tmp_path, name, text), min_score=0.5)) == [["A", "B"]]


@pytest.mark.parametrize("text", ["A pp B\nA pp C\n", "A\tpp\tB\tC\nD\n"])
def test_sif(tmp_path, text):
    assert pairs(read_network(write(tmp_path, "a.sif", text))) == [["A", "B"], ["A", "C"]]


def test_an_adjacency_matrix_is_not_taken_for_links(tmp_path):
    with pytest.raises(InputError, match="genes x genes"):
        read_network(write(tmp_path, "a.csv", ",A,B,C\nA,0,1,0\nB,1,0,1\nC,0,1,0\n"))


def test_string_files(tmp_path):
    rows = "protein1 protein2 combined_score\n9606.P1 9606.P2 900\n9606.P2 9606.P1 900\n9606.P1 9606.P3 200\n"
    links = write(tmp_path, "9606.protein.links.v12.0.txt", rows)
    with pytest.raises(InputError, match=r"protein\.info"):
        read_network(links, ["A", "B", "C"])
    info = '#string_protein_id\tpreferred_name\tannotation\n9606.P1\tA\t"odd\n9606.P2\tB\tx\n9606.P3\tC\ty\n'
    write(tmp_path, "9606.protein.info.v12.0.txt", info)
    assert pairs(read_network(links, ["A", "B", "C"])) == [["A", "B"]]
    assert len(read_network(links, min_score=150)) == 2
    assert pairs(read_network(links, ["P1", "P2"])) == [["P1", "P2"]]
    links.write_text(rows[:-2])
    read_network(links, notes=(notes := []))
    assert "cut short" in notes[0]
    links.write_bytes(gzip.compress(rows.encode())[:-9])
    with pytest.raises(InputError, match="cut short"):
        read_network(links)


def test_genes_match_across_case_versions_and_identifier_columns():
    data = read_expression(pd.DataFrame({"symbol": ["Myc", "Kras"], "s": [1.5, 2]}, ["ENSG01.7", "ENSG02.1"]))
    assert pairs(read_network([("MYC", "ENSG02"), ("MYC", "EGFR")], data)) == [["ENSG01.7", "ENSG02.1"]]


@pytest.mark.parametrize(
    ("read", "source"),
    [
        (read_network, [("TP53", "MYC")]),
        (read_gene_sets, {"set": ["TP53", "MYC"]}),
        (read_positions, pd.DataFrame({"gene": ["TP53"], "chr": [17], "start": [5]})),
    ],
)
def test_matching_almost_no_genes_is_an_error(read, source):
    with pytest.raises(InputError, match=r"gene symbols \(TP53.* probe ids \(1007_s_at"):
        read(source, ["1007_s_at", "117_at"])


@given(st.dictionaries(st.text("ab ,=<", max_size=5).map("s{}s".format), st.lists(gene_names, min_size=1), min_size=1))
def test_gene_sets_are_read_back(tmp_path_factory, sets):
    text = "".join("\t".join([name, "", *genes, "\r\n"]) for name, genes in sets.items())
    read = read_gene_sets(write(tmp_path_factory.mktemp("sets"), "a.gmt", text))
    assert read == {name: tuple(dict.fromkeys(genes)) for name, genes in sets.items()}


def gtf(chromosome, feature, start, end, attributes):
    return f"{chromosome}\tx\t{feature}\t{start}\t{end}\t.\t+\t.\t{attributes}\n"


@settings(max_examples=10)
@given(start=st.integers(1, 10**9), length=st.integers(1, 10**5), chromosome=st.sampled_from(["1", "X", "MT"]))
def test_every_format_gives_the_same_coordinates(tmp_path_factory, start, length, chromosome):
    end, ucsc = start + length, "chr" + chromosome.rstrip("T")
    files = {
        "a.bed": f'track name="my genes"\n{ucsc}\t{start - 1}\t{end}\tMYC\t0\t+\n',
        "a.gtf": "#!build\n" + gtf(chromosome, "gene", start, end, 'gene_id "ENSG1"; gene_name "MYC";'),
        "exons.gtf": "".join(gtf(ucsc, "exon", at, at, 'gene_id "MYC";') for at in (start, end)),
        "a.gff3": gtf(chromosome, "gene", start, end, "ID=gene:ENSG1;Name=MYC"),
        "order.txt": f"MYC\t{ucsc}\t{start}\t{end}\n",
        "a.csv": f'End,Chromosome,Start,Gene name\n"{end:,}",{chromosome},"{start:,}",MYC\n',
    }
    folder = tmp_path_factory.mktemp("positions")
    for name, text in files.items():
        places = read_positions(write(folder, name, text))
        assert places.reset_index().to_numpy().tolist() == [["MYC", chromosome, start, end]], name


def test_a_pseudoautosomal_gene_stays_on_x(tmp_path):
    rows = [gtf(f"chr{on}", "gene", 5, 9, f'gene_id "ENSG1.2{tag}"; gene_name "SHOX";') for on, tag in ["X ", "Y_"]]
    path = write(tmp_path, "a.gtf", "".join(rows))
    assert read_positions(path)["chromosome"].to_dict() == {"SHOX": "X"}
    assert read_positions(path, ["ENSG1"])["chromosome"].to_dict() == {"ENSG1": "X"}


def test_positions_in_megabases_are_refused():
    with pytest.raises(InputError, match="base pairs"):
        read_positions(pd.DataFrame({"gene": ["MYC"], "chr": [8], "position": [127.7]}))


def test_row_numbers_are_not_taken_for_entrez_ids():
    assert identifier_kind(pd.Index(map(str, range(1, 99)))) == "row numbers"
    assert "Entrez" in identifier_kind(pd.Index(["1", "2", "9", *map(str, range(10, 99))]))


def test_real_files(shared_data):
    for name in ("ensembl_excerpt.gtf", "gencode_v29_excerpt.gtf.gz"):
        places = read_positions(shared_data / "raw_formats" / name, ["ENSG00000223972"])
        assert places.to_numpy().tolist() == [["1", 11869, 14409]]
    path = shared_data / "network/raw/4932.protein.physical.links.v12.0.txt.gz"
    links = read_network(path)
    assert 2 * len(links) == (pd.read_csv(path, sep=" ")["combined_score"] >= 700).sum()
    assert ["COX1", "RCF1"] in pairs(links)
    assert len(read_network(shared_data / "network/raw/protein.links.detailed.excerpt.txt", min_score=0)) == 14
