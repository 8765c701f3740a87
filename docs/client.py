#!/usr/bin/env python3
"""Prints whom a robot should face. Usage: client.py [HOST [PORT]]"""

import json
import socket
import sys
import time

host = sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1"
port = int(sys.argv[2]) if len(sys.argv) > 2 else 7466

while True:
    try:
        # Lines come in silence too, so three seconds without one mean that the locator is gone.
        with socket.create_connection((host, port), timeout=3) as connection, connection.makefile() as stream:
            for line in map(json.loads, stream):
                if talker := line["talker"]:
                    print(f"turn to {talker['azimuth_deg']:.1f} (talker {talker['id']})", flush=True)
                else:
                    print(f"stay ({line['status']})", flush=True)
    except (OSError, ValueError) as error:
        print(f"no locator: {error}", file=sys.stderr)
    time.sleep(1)
