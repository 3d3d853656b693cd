from nirvis.cli import main

main()
