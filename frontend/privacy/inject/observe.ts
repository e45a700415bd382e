// Runs before every script of a page that the census visits.

import { watchCanvases, watchFonts } from "../page/canvas";
import { watchActivity } from "../page/idle";
import { watchAudio, watchWebRtc } from "../page/media";
import { exposeFunction } from "../page/spy";
import { reportAllStorage, watchCookies, watchStorage } from "../page/storage";

const FLASH = /shockwave-flash|d27cdb6e-ae6d-11cf-96b8-444553540000|\.swf($|[\s?#])/i;

function findFlashEmbeds(): string[] {
  return [...document.querySelectorAll("object, embed")].flatMap((element) => {
    const movie = element.querySelector("param[name=movie i], param[name=src i]")?.getAttribute("value");
    const file = element.getAttribute("data") ?? element.getAttribute("src") ?? movie ?? "";
    const evidence = `${element.getAttribute("type")} ${element.getAttribute("classid")} ${file}`;
    return FLASH.test(evidence) ? [URL.parse(file, document.baseURI)?.href ?? file] : [];
  });
}

for (const watch of [watchActivity, watchCookies, watchStorage, watchCanvases, watchFonts, watchWebRtc, watchAudio]) {
  watch();
}

exposeFunction("__sentinelInspectPage", async () => {
  await reportAllStorage();
  const links = [...document.links].slice(0, 5000).map((link) => link.href);
  return { title: document.title, flash: findFlashEmbeds(), links };
});
