class_name ThrongLedger
extends RefCounted
## A file that stores one line of text for each key, for a game server that has no database yet.
##
## A line outlasts a crash of the server, though not of its machine. The whole ledger is kept in
## memory, and only one process may use the file.

const LINE_FEED := 10

## The text that is stored under each key. Do not change it.
var entries: Dictionary[String, String] = {}

var _file: FileAccess
## The length of the file's whole lines. The rest is from a write that failed or was cut short.
var _length := 0


## Reads the file, or creates it. Returns null after an error.
static func open(path: String) -> ThrongLedger:
	var exists := FileAccess.file_exists(path)
	var file := FileAccess.open(path, FileAccess.READ_WRITE if exists else FileAccess.WRITE_READ)
	if file == null:
		push_error("cannot open %s: %s" % [path, error_string(FileAccess.get_open_error())])
		return null
	var ledger := ThrongLedger.new()
	var bytes := file.get_buffer(file.get_length())
	ledger._file = file
	ledger._length = bytes.rfind(LINE_FEED) + 1
	for line in bytes.slice(0, ledger._length).get_string_from_utf8().split("\n", false):
		var key := line.get_slice(" ", 0)
		ledger.entries[key] = line.substr(key.length() + 1)
	return ledger


## Stores one line of text under a key that has no spaces. The text is stored only if the result is
## [constant OK]. The result is [constant ERR_ALREADY_EXISTS] if the ledger has the key.
func add(key: String, text: String) -> Error:
	if entries.has(key):
		return ERR_ALREADY_EXISTS
	if key.is_empty() or " " in key or "\n" in key + text:
		return ERR_INVALID_PARAMETER
	var line := ("%s %s\n" % [key, text]).to_utf8_buffer()
	if _file.resize(_length) != OK:
		return ERR_FILE_CANT_WRITE
	_file.seek(_length)
	_file.store_buffer(line)
	_file.flush()
	# A flush has no result, so the file's length shows whether the disk was full.
	if _file.get_length() != _length + line.size():
		return ERR_FILE_CANT_WRITE
	_length += line.size()
	entries[key] = text
	return OK
