import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { installedProgram } from "./installer";

export const SECTION = "llm-ls";
const EXTENSION_ONLY = ["command", "enabled", "automatic", "nextEdit", "nextWords", "colours"];

export function hasDefaultCommand(): boolean {
  return vscode.workspace.getConfiguration(SECTION).get("command") === SECTION;
}

export function serverCommand(): string[] {
  if (hasDefaultCommand() && existsSync(installedProgram())) {
    return [installedProgram()];
  }
  const setting = vscode.workspace.getConfiguration(SECTION).get<string | string[]>("command", SECTION);
  const [program = "", ...rest] = typeof setting === "string" ? setting.trim().split(/\s+/) : setting;
  return [program.replace(/^~(?=[\\/])/, homedir), ...rest];
}

/** The server's settings. One that is not set is null, which leaves it to the server's config file. */
export function serverSettings(): Record<string, unknown> {
  const all = vscode.workspace.getConfiguration().get<Record<string, unknown>>(SECTION, {});
  return Object.fromEntries(Object.entries(all).filter(([name]) => !EXTENSION_ONLY.includes(name)));
}

/** Sets a key that the `when` clauses in package.json read. */
export function setContext(name: string, value: boolean): Thenable<unknown> {
  return vscode.commands.executeCommand("setContext", `${SECTION}.${name}`, value);
}
