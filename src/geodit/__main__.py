from geodit.app.cli import main

main()
