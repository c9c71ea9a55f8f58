# Freezes uloopid into firmware: include("path/to/loopid") from a board's own manifest.
metadata(description="Online system identification")
package("uloopid", base_path="device")
