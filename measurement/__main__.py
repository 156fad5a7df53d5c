from measurement.cli import main

raise SystemExit(main())
