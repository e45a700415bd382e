import { getCsrfToken } from "../shared/http";

declare const SwaggerUIBundle: (options: object) => void;

const FIRST_TAGS = ["reports", "crawls"]; // the last is shown first
const element = document.querySelector("#api") as HTMLElement;

const dark = matchMedia("(prefers-color-scheme: dark)");
const applyColorScheme = () => document.documentElement.classList.toggle("dark-mode", dark.matches);
dark.addEventListener("change", applyColorScheme);
applyColorScheme();

// Swagger UI leaves its drop-downs without names, and its scrollable examples unfocusable.
new MutationObserver(() => {
  for (const list of element.querySelectorAll<HTMLElement>("[data-param-name] select:not([aria-label])")) {
    list.ariaLabel = list.closest<HTMLElement>("[data-param-name]")?.dataset.paramName ?? null;
  }
  for (const example of element.querySelectorAll("pre")) example.tabIndex = 0;
}).observe(element, { childList: true, subtree: true });

SwaggerUIBundle({
  domNode: element,
  url: element.dataset.schema,
  validatorUrl: null,
  syntaxHighlight: false, // Its colours have too little contrast.
  tagsSorter: (one: string, other: string) => FIRST_TAGS.indexOf(other) - FIRST_TAGS.indexOf(one),
  defaultModelsExpandDepth: -1,
  requestInterceptor(request: { headers: Record<string, string> }) {
    request.headers["X-CSRFToken"] = getCsrfToken();
    return request;
  },
});
