//! Holds autoconsent, by DuckDuckGo and contributors, under the licence in ../autoconsent/LICENSE.
// Finds a consent banner and accepts or rejects it, with DuckDuckGo's autoconsent (MPL-2.0).

import AutoConsent from "@duckduckgo/autoconsent";
import { exposeFunction } from "../page/spy";

type Rule = AutoConsent["rules"][number];
type Choice = "reject" | "accept";
/** The rule for unknown banners, which goes by the words on their buttons. */
type HeuristicRule = Rule & { popups: { buttons: { regexClassification?: string; element: HTMLElement }[] }[] };

const isHeuristicRule = (rule: Rule): rule is HeuristicRule => "popups" in rule;

async function findBanner(rules: string): Promise<Rule | undefined> {
  const consent = new AutoConsent(async () => {});
  // Not enabled, as it would then act by itself.
  consent.initialize({ enabled: false, isMainWorld: true, heuristicMode: "tier2" }, null);
  consent.parseDeclarativeRules({ autoconsent: JSON.parse(rules) });
  consent.updateState({ findCmpAttempts: 1 }); // It guesses on every second attempt only.
  const found = await consent.findCmp(0);
  for (const rule of found.sort((a, b) => Number(a.isCosmetic) - Number(b.isCosmetic))) {
    if (await rule.detectPopup()) return rule;
  }
}

async function applyChoice(rule: Rule, choice: Choice): Promise<boolean> {
  if (isHeuristicRule(rule)) {
    const button = rule.popups[0].buttons.find((candidate) => candidate.regexClassification === choice);
    button?.element.click();
    return button !== undefined;
  }
  // A cosmetic rule only hides the banner, which refuses nothing.
  return choice === "accept" ? rule.optIn() : !rule.isCosmetic && rule.optOut();
}

let banner: Rule | undefined;

exposeFunction("__sentinelBanner", {
  async find(rules: string) {
    banner = await findBanner(rules);
    if (!banner) return null;
    return { name: isHeuristicRule(banner) ? "Unnamed banner" : banner.name, final: !banner.isIntermediate };
  },
  applyChoice: async (choice: Choice) => Boolean(banner && (await applyChoice(banner, choice).catch(() => false))),
});
