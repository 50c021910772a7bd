extends RefCounted
## The arguments after [code]--[/code] on the command line.


## The value of [code]--name=VALUE[/code].
static func value(name: String, default: String) -> String:
	for argument in OS.get_cmdline_user_args():
		if argument.begins_with("--%s=" % name):
			return argument.substr(name.length() + 3)
	return default
