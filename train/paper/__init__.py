"""The paper's network as a torch module, and the paper's training recipe."""
