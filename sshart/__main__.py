from sshart.cli.main import main

main()
