"""A list of gene names, one on each line."""


def read_gene_list(name: str, content: bytes) -> list[str]:
    return [line.strip() for line in content.decode("utf-8-sig").splitlines() if line.strip()]
