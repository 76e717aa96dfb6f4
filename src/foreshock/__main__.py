from foreshock.cli import main

main()
