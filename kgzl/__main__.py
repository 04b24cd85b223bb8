from kgzl.cli import main

raise SystemExit(main())
