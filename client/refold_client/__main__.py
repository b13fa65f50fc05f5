from refold_client.cli import main

main(prog_name="refold")
