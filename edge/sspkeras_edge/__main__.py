from sspkeras_edge.cli import main

main(prog_name="sspkeras-edge")
