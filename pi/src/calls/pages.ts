// Cuts a dialog's text into pages. Pi clips a dialog that is taller than the terminal, options included.

export interface Screen {
  rows: number;
  columns: number;
}

/** The rows that Pi's frame, countdown and footer take, and the columns of its padding and cursor. */
const FRAME_ROWS = 9;
const FRAME_COLUMNS = 4;
const MIN_ROWS = 3;
const MIN_COLUMNS = 20;
/** Starts each continued line, so that none can pass for one of the dialog's own. */
const MARGIN = "  │ ";

/** One page if the text fits. Only the last has to leave room for the options. */
export function paginate(text: string, title: string, options: string[], { rows, columns }: Screen): string[] {
  const width = Math.max(MIN_COLUMNS, columns - FRAME_COLUMNS);
  const rowsOf = (lines: string[]) => lines.flatMap((line) => wrap(line, width));
  const room = (others: number) => Math.max(MIN_ROWS, rows - FRAME_ROWS - rowsOf([title]).length - others);
  const lastRoom = room(rowsOf(options).length);
  const left = rowsOf(text.split("\n"));
  if (left.length <= lastRoom) return [text];
  // An argument's own lines start with a margin, so an empty one is only spacing.
  if (left.filter((row) => row !== "").length <= lastRoom) return [text.replaceAll("\n\n", "\n")];
  const pages: string[] = [];
  while (left.length > lastRoom) {
    const height = Math.min(room(2), left.length - 1);
    const page = left.splice(0, height);
    pages.push(page.join("\n"));
  }
  return [...pages, left.join("\n")];
}

/** The start of a word that would be cut in two, if it is short and each character takes one cell. */
function lastWord(row: string): string {
  return /(?<=\S )[!-~]{1,12}$/.exec(row)?.[0] ?? "";
}

function wrap(line: string, width: number): string[] {
  const rows: string[] = [];
  let row = "";
  let used = 0;
  for (const character of line) {
    const cells = character < "\u1100" ? 1 : 2; // counting too many only makes a row shorter
    if (used + cells > width) {
      const carried = lastWord(row);
      rows.push(row.slice(0, row.length - carried.length));
      row = MARGIN + carried;
      used = row.length;
    }
    row += character;
    used += cells;
  }
  return [...rows, row];
}
