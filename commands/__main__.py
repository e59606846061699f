from gaia.commands.main import main

main()
