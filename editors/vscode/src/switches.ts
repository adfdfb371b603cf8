import * as vscode from "vscode";
import type { OffFiles } from "./offFiles";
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
function fileOf(document: vscode.TextDocument): vscode.TextDocument | vscode.NotebookDocument {
  const hasIt = (notebook: vscode.NotebookDocument): boolean => notebook.getCells().some((cell) => cell.document === document);
  return (document.uri.scheme === "vscode-notebook-cell" ? vscode.workspace.notebookDocuments.find(hasIt) : undefined) ?? document;
}

/** What runs in a document as the user types, and why not. Of the switches, the latest wins. */
export class Switches {
  /** The open files that were switched on one by one. */
  private readonly onFiles = new WeakSet();
  /** Languages that were switched on after everything was switched off. */
  private readonly exceptions = new Set<string>();
  /** Languages that the toggle has switched off since VS Code started, with what their setting was before. */
  private readonly toggledOff = new Map<string, boolean | undefined>();
  private readonly wasAutomatic = new WeakMap<vscode.TextDocument, boolean>();
  private wasEnabled = this.isEnabled;

  constructor(private readonly offFiles: OffFiles) {}

  /** Closed files are among them, since the server could read those from the disk. */
  get offUris(): string[] {
    const open = vscode.workspace.textDocuments.filter((each) => this.whyOff(each)).map(({ uri }) => uri.toString());
    return [...new Set([...this.offFiles.all, ...open])];
  }

  get isEnabled(): boolean {
    return vscode.workspace.getConfiguration(SECTION).get("enabled", true);
  }

  get isAllOff(): boolean {
    return !this.isEnabled && vscode.workspace.textDocuments.every((document) => !this.state(document).runs);
  }

  state(document: vscode.TextDocument): State {
    const file = fileOf(document);
    if (this.offFiles.has(file.uri)) {
      return { whyOff: "Suggestions are off for this file." };
    }
    return this.onFiles.has(file) ? { runs: "suggestions" } : this.stateOfLanguage(document);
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
        this.clearFileSwitch(document, settingsOf(document).get("automatic", true));
      }
    }
  }

  /** Save As tells us only that a new file was saved, so a file with the text of one that is off goes off too. */
  onSaved(document: vscode.TextDocument): void {
    const isOriginal = (other: vscode.TextDocument): boolean =>
      this.offFiles.has(other.uri) && other.getText().trim() !== "" && other.getText().trim() === document.getText().trim();
    if (!this.onFiles.has(document) && vscode.workspace.textDocuments.some(isOriginal)) {
      this.offFiles.set(document.uri, true);
    }
  }

  /** The next untitled document may get the same name. A change of language is announced as closing too. */
  onClosed(document: vscode.TextDocument): void {
    if (document.isUntitled && document.isClosed) {
      this.offFiles.set(document.uri, false);
    }
  }

  toggleFile(document: vscode.TextDocument): ToggleResult {
    const on = this.whyOff(document) !== undefined;
    this.offFiles.set(fileOf(document).uri, !on);
    this.onFiles[on ? "add" : "delete"](fileOf(document));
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
    for (const other of vscode.workspace.textDocuments.filter((each) => each.languageId === language)) {
      this.clearFileSwitch(other, on);
    }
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
    for (const document of vscode.workspace.textDocuments) {
      this.clearFileSwitch(document, this.isEnabled);
    }
    this.exceptions.clear();
  }

  /** A wider switch has been used. Only one that turns suggestions on undoes a file's being off. */
  private clearFileSwitch(document: vscode.TextDocument, on: boolean): void {
    this.onFiles.delete(fileOf(document));
    if (on) {
      this.offFiles.set(fileOf(document).uri, false);
    }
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
