/** The Copy button beside a token or link. */

for (const button of document.querySelectorAll<HTMLElement>("[data-copy]")) {
  const field = document.getElementById(button.dataset.copy ?? "") as HTMLInputElement;
  button.addEventListener("click", async () => {
    field.select();
    try {
      await navigator.clipboard.writeText(field.value);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Press Ctrl+C"; // The clipboard API is available only on https and localhost.
    }
  });
}
