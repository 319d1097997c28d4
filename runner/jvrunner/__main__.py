from jvrunner.cli import main

main()
