import * as vscode from "vscode";
import type { Server } from "./server";

interface Takes {
  takes: { label: string; detail: string }[];
  number: number;
}

interface Option {
  name: string;
  value: string;
  detail: string;
  choices: string[];
}

/** In a list, "$(name)" would become an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll("$(", "\\$(");
}

/** Resolves to the chosen item, if any, and the text that was typed. */
function answerOf<Item extends vscode.QuickPickItem>(list: vscode.QuickPick<Item>): Promise<{ item?: Item; typed: string } | undefined> {
  return new Promise((resolve) => {
    list.onDidAccept(() => {
      resolve({ item: list.activeItems[0], typed: list.value });
      list.hide();
    });
    list.onDidHide(() => {
      resolve(undefined);
      list.dispose();
    });
    list.show();
  });
}

/** Lists a run's takes. The document shows the one that is highlighted, and Escape puts back the one from before. */
export async function pickTake(server: Server, place: object): Promise<string> {
  const { takes, number } = await server.request<Takes>("llm/notebook/takes", place);
  const show = (take: number): Promise<{ message: string }> => server.request("llm/notebook/take", { ...place, number: take });
  const list = vscode.window.createQuickPick<vscode.QuickPickItem & { number: number }>();
  list.placeholder = "Takes";
  list.items = takes.map(({ label, detail }, index) => ({
    label: `${String(index + 1)}  ${withoutIcons(label)}`,
    description: detail,
    number: index + 1,
  }));
  list.activeItems = list.items.filter((item) => item.number === number);
  list.onDidChangeActive(([item]) => item && show(item.number).catch(() => undefined));
  return (await show((await answerOf(list))?.item?.number ?? number)).message;
}

/** Lets the user change options from a list, until they choose `action`. Returns any that they typed, or undefined. */
export async function pickOptions(server: Server, place: object, action: string): Promise<string | undefined> {
  for (let changed = ""; ; ) {
    const { options } = await server.request<{ options: Option[] }>("llm/notebook/options", { ...place, options: changed });
    const list = vscode.window.createQuickPick<vscode.QuickPickItem & { option?: Option }>();
    list.placeholder = "Choose an option to change, or type some, as in temperature = 1.2";
    const items = options.map((option) => ({ label: option.name, description: withoutIcons(option.value), detail: option.detail, option }));
    list.items = [{ label: `$(play) ${action}` }, ...items];
    const answer = await answerOf(list);
    if (!answer?.item?.option || answer.typed.includes("=")) {
      return answer && (answer.typed.includes("=") ? answer.typed : "");
    }
    const { name, value, detail, choices } = answer.item.option;
    const chosen = await (choices.length
      ? vscode.window.showQuickPick(choices, { title: name, placeHolder: `${detail}: now ${value}` })
      : vscode.window.showInputBox({ title: name, prompt: detail, value }));
    changed = chosen ? `${name} = ${chosen}` : "";
  }
}
