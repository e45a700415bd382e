// A file input with `data-fill="ID"` copies the text of the chosen file into the textarea with that id.

export function enableFileText(): void {
  document.addEventListener("change", async ({ target }) => {
    if (!(target instanceof HTMLInputElement) || !target.dataset.fill) return;
    const textarea = document.getElementById(target.dataset.fill);
    const file = target.files?.[0];
    if (file && textarea instanceof HTMLTextAreaElement) textarea.value = await file.text();
  });
}
