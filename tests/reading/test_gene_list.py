import gzip

import pytest

import gpulag
from gpulag.reading.gene_list import read_gene_list

GENES = ["Per1", "007", "NA", "Müller"]
LINES = "\n".join(GENES) + "\n"


@pytest.mark.parametrize(
    "content",
    [
        LINES.encode(),
        LINES.replace("\n", " \r\n\r\n").encode("utf-16"),
        LINES.encode("cp1252"),
        gzip.compress(LINES.encode(), mtime=0),
        f"# my genes\ngene\n{LINES}Per1\n".encode(),
        ", ".join(GENES).encode(),
        ("Gene ID,padj\n" + LINES.replace("\n", ",0.01\n")).encode(),
        ('"","x"\n' + "".join(f'"{at}","{gene}"\n' for at, gene in enumerate(GENES))).encode(),
    ],
)
def test_spellings_of_one_list(content):
    assert read_gene_list("genes.txt", content) == GENES


def test_an_empty_list_is_refused():
    with pytest.raises(gpulag.InputError, match="holds no gene names"):
        read_gene_list("genes.txt", b"gene\n\n")
