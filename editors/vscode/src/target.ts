import * as vscode from "vscode";

/** If only n characters are accepted, and `opens` < n <= `closes`, then `text` goes after the cursor. */
interface Closer {
  opens: number;
  closes: number;
  text: string;
}

interface Details {
  cursor: number;
  closers: Closer[];
  unfinished: string;
}

/** What the cursor's line would become with one suggestion. Offsets count in `text`. */
export interface Target extends Details {
  /** The whole line as far as the suggestion's end, with any later ones. */
  text: string;
  /** The length of the user's own text that follows it. */
  tail: number;
  /** Set if accepting also changes the indent. */
  oldIndent?: string;
}

export type Unit = "word" | "line" | "rest";

const UNSPACED_SCRIPT = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}]/u;
const UNITS = { word: /^\s*(?:[\p{L}\p{M}\p{N}_]+|[^\p{L}\p{N}_\s]+)/u, line: /^.*(?:\r?\n)?/, rest: /^.*/s };

function indentOf(text: string): string {
  return /^[ \t]*/.exec(text)?.[0] ?? "";
}

export function targetOf(item: vscode.InlineCompletionItem, line: string, cursor: number): Target {
  const insertText = typeof item.insertText === "string" ? item.insertText : item.insertText.value;
  const [start, end] = [item.range?.start.character ?? cursor, item.range?.end.character ?? cursor];
  const details = item.command?.arguments?.[0] as Details;
  const text = line.slice(0, start) + insertText;
  return {
    ...shifted(details, start),
    text,
    tail: line.length - end,
    ...(text.startsWith(line.slice(0, cursor)) ? {} : { oldIndent: indentOf(line) }),
  };
}

function shifted({ cursor, closers, unfinished }: Details, by: number): Details {
  return {
    cursor: cursor + by,
    closers: closers.map(({ opens, closes, text }) => ({ opens: opens < 0 ? -1 : opens + by, closes: closes + by, text })),
    unfinished,
  };
}

/** The text before the cursor, with the indent that the target gives it. */
function typedOf(target: Target, before: string): string {
  return indentOf(before) === target.oldIndent ? indentOf(target.text) + before.trimStart() : before;
}

/** Whether the line has only been typed along the target, and something is left of it. */
export function leadsTo(target: Target, line: string, cursor: number): boolean {
  const typed = typedOf(target, line.slice(0, cursor));
  const left = target.text.slice(typed.length);
  return target.text.startsWith(typed) && left.replace(/\s/g, "") !== line.slice(cursor, line.length - target.tail).replace(/\s/g, "");
}

/** The range that accepting replaces, and the offset in the target where the new text starts. */
function editOf(target: Target, line: string, cursor: vscode.Position, from = cursor.character): [vscode.Range, number] {
  const before = line.slice(0, cursor.character);
  const start = typedOf(target, before) === before ? from : 0;
  return [new vscode.Range(cursor.line, start, cursor.line, line.length - target.tail), start];
}

/** `from` is where the item is to start, if not at the cursor. */
export function itemOf(target: Target, line: string, cursor: vscode.Position, from?: number): vscode.InlineCompletionItem {
  const [range, start] = editOf(target, line, cursor, from);
  const { text } = target;
  if (target.cursor === text.length && range.end.isEqual(cursor)) {
    return new vscode.InlineCompletionItem(text.slice(start), range);
  }
  // VS Code would leave the cursor after a new closer, and before one that it finds already there. It adds to a
  // snippet's later lines whatever indent lies before its range.
  const first = text.includes("\n") ? 0 : start;
  const snippet = snippetOf(text.slice(first, target.cursor), text.slice(target.cursor));
  const askAgain = { title: "Suggest", command: "editor.action.inlineSuggest.trigger", arguments: [{ explicit: false }] };
  return new vscode.InlineCompletionItem(snippet, range.with({ start: cursor.with({ character: first }) }), askAgain);
}

/** A snippet with the cursor between two texts. No other kind of edit can place the cursor. */
export function snippetOf(before: string, behind: string): vscode.SnippetString {
  return new vscode.SnippetString().appendText(before).appendTabstop(0).appendText(behind);
}

/** Where a text ends that starts at the beginning of this line. */
function endOf(line: number, text: string): vscode.Position {
  return new vscode.Position(line + text.split("\n").length - 1, text.length - text.lastIndexOf("\n") - 1);
}

/** Works out the edit for a word or line. VS Code's own commands can leave a bracket open, or close it twice. */
export function acceptPart(target: Target, line: string, cursor: vscode.Position, unit: Unit): Part {
  const { text } = target;
  const typed = typedOf(target, line.slice(0, cursor.character)).length;
  let stop = typed + firstUnit(text.slice(typed), unit).length;
  const closers = target.closers.filter(({ opens, closes }) => opens < stop && stop <= closes);
  const block = closers.find((closer) => closer.text.includes("\n"));
  // The rest of the suggestion ends with the body of a block whose closer is put in place now.
  const end = block ? text.slice(0, text.lastIndexOf("\n", block.closes)).replace(/\r$/, "").length : text.length;
  let behind = closers.map((closer) => closer.text).join("");
  if (stop > end || !text.slice(stop, target.cursor).trim()) {
    stop = Math.max(stop, target.cursor);
    behind = text.slice(stop);
  }
  // VS Code closes a tag, or quotes an attribute, after an insertion that ends like this, but not after a replacement.
  const looksTyped = /[>/=]$/.test(text.slice(0, stop) + behind);
  const [range, start] = editOf(target, line, cursor, looksTyped ? 0 : undefined);
  const lineStart = text.lastIndexOf("\n", stop - 1) + 1;
  const details = { cursor: Math.min(target.cursor, end), closers: target.closers.filter((each) => each.closes < end), unfinished: "" };
  const left = { ...shifted(details, -lineStart), text: text.slice(lineStart, Math.max(stop, end)), tail: block ? 0 : target.tail };
  return { range, text: text.slice(start, stop), behind, cursor: endOf(cursor.line, text.slice(0, stop)), left };
}

export interface Part {
  range: vscode.Range;
  text: string;
  /** What goes after the cursor. */
  behind: string;
  cursor: vscode.Position;
  left: Target;
}

/** The text's first word or line. VS Code's own command takes a whole Japanese sentence for one word. */
function firstUnit(text: string, unit: Unit): string {
  const [word] = new Intl.Segmenter(undefined, { granularity: "word" }).segment(text);
  return unit === "word" && word && UNSPACED_SCRIPT.test(word.segment) ? word.segment : (UNITS[unit].exec(text)?.[0] ?? text);
}
