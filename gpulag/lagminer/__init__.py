"""LagMiner (Xu, Lu, Tan and Tung, ICDE 2009). docs/architecture.md maps its steps to modules."""
