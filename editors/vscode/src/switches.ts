import * as vscode from "vscode";
import { SECTION } from "./settings";

export interface State {
  runs?: "suggestions" | "next words";
  /** Why there are no automatic suggestions. */
  whyOff?: string;
}

/** What a toggle has led to, and whether that is what the user asked for. */
export interface ToggleResult {
  message: string;
  isAsAsked: boolean;
}

const GLOBAL = vscode.ConfigurationTarget.Global;

function settingsOf(document: vscode.TextDocument): vscode.WorkspaceConfiguration {
  return vscode.workspace.getConfiguration(SECTION, document);
}

/** A notebook is one file, though each of its cells is a document. */
function fileOf(document: vscode.TextDocument): object {
  const hasIt = (notebook: vscode.NotebookDocument): boolean => notebook.getCells().some((cell) => cell.document === document);
  return (document.uri.scheme === "vscode-notebook-cell" ? vscode.workspace.notebookDocuments.find(hasIt) : undefined) ?? document;
}

/** What runs in a document as the user types, and why not. Of the switches, the latest wins. */
export class Switches {
  private byFile = new WeakMap<object, boolean>();
  /** Languages that were switched on after everything was switched off. */
  private readonly exceptions = new Set<string>();
  /** Languages that the toggle has switched off since VS Code started, with what their setting was before. */
  private readonly toggledOff = new Map<string, boolean | undefined>();
  private readonly wasAutomatic = new WeakMap<vscode.TextDocument, boolean>();
  private wasEnabled = this.isEnabled;

  get isEnabled(): boolean {
    return vscode.workspace.getConfiguration(SECTION).get("enabled", true);
  }

  get isAllOff(): boolean {
    return !this.isEnabled && vscode.workspace.textDocuments.every((document) => !this.state(document).runs);
  }

  state(document: vscode.TextDocument): State {
    const forFile = this.byFile.get(fileOf(document));
    if (forFile === undefined) {
      return this.stateOfLanguage(document);
    }
    return forFile ? { runs: "suggestions" } : { whyOff: "Suggestions are off for this file." };
  }

  whyOff(document: vscode.TextDocument): string | undefined {
    return this.state(document).whyOff;
  }

  /** A setting that the user has changed by hand is the latest switch too. */
  onSettingsChanged(): void {
    if (this.wasEnabled !== this.isEnabled) {
      this.wasEnabled = this.isEnabled;
      this.clearNarrowerSwitches();
    }
    for (const document of vscode.workspace.textDocuments) {
      if (this.wasAutomatic.get(document) === !settingsOf(document).get("automatic")) {
        this.wasAutomatic.delete(document);
        this.byFile.delete(fileOf(document));
      }
    }
  }

  toggleFile(document: vscode.TextDocument): ToggleResult {
    const on = this.whyOff(document) !== undefined;
    this.byFile.set(fileOf(document), on);
    this.wasAutomatic.set(document, settingsOf(document).get("automatic", true));
    return this.result(document, on, "for this file");
  }

  async toggleLanguage(document: vscode.TextDocument): Promise<ToggleResult> {
    const language = document.languageId;
    const on = this.stateOfLanguage(document).whyOff !== undefined;
    if (on) {
      this.toggledOff.delete(language);
    } else {
      this.toggledOff.set(language, settingsOf(document).inspect<boolean>("automatic")?.globalLanguageValue);
    }
    await settingsOf(document).update("automatic", on, GLOBAL, true);
    this.exceptions[on && !this.isEnabled ? "add" : "delete"](language);
    vscode.workspace.textDocuments.filter((each) => each.languageId === language).forEach((each) => this.byFile.delete(fileOf(each)));
    return this.result(document, on, `for ${language}`, settingsOf(document).get("automatic") === on ? undefined : "automatic");
  }

  async toggle(document: vscode.TextDocument | undefined): Promise<ToggleResult> {
    const on = !this.isEnabled;
    await vscode.workspace.getConfiguration(SECTION).update("enabled", on, GLOBAL);
    for (const [languageId, before] of on ? this.toggledOff : []) {
      await vscode.workspace.getConfiguration(SECTION, { languageId }).update("automatic", before, GLOBAL, true);
      this.toggledOff.delete(languageId);
    }
    this.wasEnabled = this.isEnabled;
    this.clearNarrowerSwitches();
    return this.result(document, on, "everywhere", this.isEnabled === on ? undefined : "enabled");
  }

  private clearNarrowerSwitches(): void {
    this.byFile = new WeakMap();
    this.exceptions.clear();
  }

  private stateOfLanguage(document: vscode.TextDocument): State {
    const settings = settingsOf(document);
    if (!this.isEnabled && !this.exceptions.has(document.languageId)) {
      return { whyOff: "Suggestions are off." };
    }
    if (settings.get("automatic")) {
      return { runs: "suggestions" };
    }
    const whyOff = `Suggestions are off for ${document.languageId}.`;
    return settings.get("nextWords") ? { runs: "next words", whyOff } : { whyOff };
  }

  /** `overridden` names the setting, if the workspace's own value has won over the user's. */
  private result(document: vscode.TextDocument | undefined, on: boolean, where: string, overridden?: string): ToggleResult {
    if (overridden) {
      const cause = `this workspace's settings set ${SECTION}.${overridden}`;
      return { message: `Suggestions stay ${on ? "off" : "on"} here, because ${cause}. Change it there.`, isAsAsked: false };
    }
    const { runs, whyOff } = document ? this.state(document) : {};
    const detail = on && whyOff ? ` But not here: ${whyOff}` : runs === "next words" ? " Next words are on." : "";
    return { message: `Suggestions are ${on ? "on" : "off"} ${where}.${detail}`, isAsAsked: !(on && whyOff) };
  }
}
