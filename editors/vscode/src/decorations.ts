import * as vscode from "vscode";
import type { Position } from "./server";

export type Range = Record<"start" | "end", Position>;

export function rangeOf({ start, end }: Range): vscode.Range {
  return new vscode.Range(start.line, start.character, end.line, end.character);
}

export function textAt(at: vscode.Position, text: string): vscode.DecorationOptions {
  // The page would collapse ordinary spaces.
  return { range: new vscode.Range(at, at), renderOptions: { after: { contentText: text.replace(/\s/g, "\u00a0") } } };
}
