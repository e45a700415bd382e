import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { SaveQueue } from "./save-queue";
import { clickButton, installEditorPage, stubEditApi } from "./test-support";

const RENAME = [{ node: "/a", field: "label", value: "A" }];

beforeEach(() => {
  installEditorPage();
  vi.useFakeTimers();
});
afterEach(() => {
  vi.useRealTimers();
});

const getStatusText = () => document.getElementById("map-saved")?.textContent;

test("sends edits in order, each with the version of the previous response", async () => {
  const [requests, onIdle] = [stubEditApi(), vi.fn()];
  const queue = new SaveQueue("/edits/", onIdle);

  queue.submit("change", RENAME);
  queue.submit("undo");
  await vi.runAllTimersAsync();

  expect(requests.map(({ action, version }) => [action, version])).toEqual([
    ["change", 0],
    ["undo", 1],
  ]);
  expect(onIdle).toHaveBeenCalledTimes(1);
  expect(getStatusText()).toBe("Saved");
});

test("retries after a server error with the same idempotency token", async () => {
  const requests = stubEditApi([503]);
  new SaveQueue("/edits/", () => {}).submit("change", RENAME);

  await vi.advanceTimersByTimeAsync(500);
  expect(getStatusText()).toBe("Not saved");
  await vi.runAllTimersAsync();

  expect(requests).toHaveLength(2);
  expect(requests[1].token).toBe(requests[0].token);
  expect(getStatusText()).toBe("Saved");
});

test("drops a rejected edit and sends the next one", async () => {
  const requests = stubEditApi([400]);
  const queue = new SaveQueue("/edits/", () => {});

  queue.submit("change", RENAME);
  queue.submit("redo");
  await vi.runAllTimersAsync();

  expect(requests.map(({ action }) => action)).toEqual(["change", "redo"]);
});

test.each([
  ["Apply mine on top", [0, 1]],
  ["Discard mine", [0]],
])("waits on a conflict until the user selects %s", async (choice, expectedVersions) => {
  const requests = stubEditApi([409]);
  const queue = new SaveQueue("/edits/", () => {});
  queue.submit("change", RENAME);
  await vi.runAllTimersAsync();
  expect(queue.busy).toBe(true);

  clickButton(choice);
  await vi.runAllTimersAsync();

  expect(requests.map(({ version }) => version)).toEqual(expectedVersions);
  expect(queue.busy).toBe(false);
});
