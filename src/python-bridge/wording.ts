// The library's messages speak of files, where Python has `y`, positions and no test file.

export function inPython(message: string): string {
  return message
    .replace(/^Column "label( \(\d+\))?" of X/, "`y`")
    .replace(/\bX, line (\d+)/g, "position $1")
    .replace(/ If it is a row of a test file, .*/, "");
}
