from fvdevice.cli import main

main(prog_name="fvdevice")
