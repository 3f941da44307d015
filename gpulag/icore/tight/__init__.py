"""Tight clusters: the fine groups of genes that recur over many clusterings."""
