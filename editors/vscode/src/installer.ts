import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import * as vscode from "vscode";

const IS_WINDOWS = process.platform === "win32";
// VS Code's snap sets XDG_DATA_HOME to a folder of its own, which the installer ignores.
const SNAP_FOLDER = /\/snap\/[^/]+\/[^/]+\/\.local\/share\/?$/;

/** Where the installer puts the server. */
export function installedProgram(): string {
  const named = process.env.XDG_DATA_HOME ?? "";
  const data = named && !SNAP_FOLDER.test(named) ? named : join(homedir(), ".local/share");
  return join(data, "llm-ls/server", IS_WINDOWS ? "Scripts/llm-ls.exe" : "bin/llm-ls");
}

async function startInstaller(extensionPath: string): Promise<ChildProcessWithoutNullStreams> {
  const folder = join(extensionPath, "dist/server");
  const installer = join(folder, readdirSync(folder)[0] ?? "", "llm_ls/installer"); // Python runs it from the wheel
  for (const python of IS_WINDOWS ? ["py", "python"] : ["python3", "python"]) {
    // In a group of its own, so that cancelling also ends the compiler.
    const child = spawn(python, ["-X", "utf8", installer], { cwd: homedir(), windowsHide: true, detached: !IS_WINDOWS });
    if (await once(child, "spawn").catch(() => undefined)) {
      return child;
    }
  }
  throw new Error("Install Python 3.11 or newer from python.org, and try again.");
}

/** Shows the installer's steps. Throws the cause if it fails or is cancelled. */
export async function install(extensionPath: string, log: vscode.LogOutputChannel): Promise<void> {
  const child = await startInstaller(extensionPath);
  const closed = once(child, "close");
  const options = { location: vscode.ProgressLocation.Notification, title: "llm-ls", cancellable: true };
  await vscode.window.withProgress(options, async (progress, token) => {
    let step = "The installer ended early. See the log.";
    createInterface(child.stdout).on("line", (line) => {
      log.info((step = line));
      progress.report({ message: line });
    });
    createInterface(child.stderr).on("line", (line) => {
      log.warn(line);
    });
    token.onCancellationRequested(() => {
      if (IS_WINDOWS) {
        spawn("taskkill", ["/t", "/f", "/pid", String(child.pid)], { windowsHide: true });
      } else if (child.pid) {
        process.kill(-child.pid);
      }
    });
    await closed;
    if (child.exitCode !== 0) {
      throw new Error(token.isCancellationRequested ? "The installation was cancelled." : step);
    }
  });
}
