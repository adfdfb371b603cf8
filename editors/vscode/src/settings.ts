import { existsSync } from "node:fs";
import { homedir } from "node:os";
import * as vscode from "vscode";
import { installedProgram } from "./installer";

export const SECTION = "llm-ls";
const EXTENSION_ONLY = ["command", "enabled", "automatic", "nextWords", "colours"];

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

/** Those that are not set are null, which leaves them to the server's config file. */
export function serverSettings(): Record<string, unknown> {
  const all = vscode.workspace.getConfiguration().get<Record<string, unknown>>(SECTION, {});
  return Object.fromEntries(Object.entries(all).filter(([name]) => !EXTENSION_ONLY.includes(name)));
}

/** Whether automatic suggestions are on: everywhere, for a language, and for one file. */
export class Switches {
  private readonly byFile = new WeakMap<vscode.TextDocument, boolean>();

  whyOff(document: vscode.TextDocument): string | undefined {
    const settings = vscode.workspace.getConfiguration(SECTION, document);
    const forFile = this.byFile.get(document);
    if (forFile !== undefined) {
      return forFile ? undefined : "Suggestions are off for this file.";
    }
    if (!settings.get("enabled")) {
      return "Suggestions are off.";
    }
    return settings.get("automatic") ? undefined : `Suggestions are off for ${document.languageId}.`;
  }

  /** They stand in for ghost text, unless the user has switched this file on or off. */
  wantsNextWords(document: vscode.TextDocument): boolean {
    const settings = vscode.workspace.getConfiguration(SECTION, document);
    const isOn = (name: string): boolean => settings.get(name, false);
    return isOn("nextWords") && isOn("enabled") && !isOn("automatic") && !this.byFile.has(document);
  }

  toggleFile(document: vscode.TextDocument): void {
    this.byFile.set(document, this.whyOff(document) !== undefined);
  }

  async toggleLanguage(document: vscode.TextDocument): Promise<void> {
    const settings = vscode.workspace.getConfiguration(SECTION, document);
    await settings.update("automatic", !settings.get("automatic"), vscode.ConfigurationTarget.Global, true);
  }

  async toggle(): Promise<void> {
    const settings = vscode.workspace.getConfiguration(SECTION);
    await settings.update("enabled", !settings.get("enabled"), vscode.ConfigurationTarget.Global);
  }
}
