import type { SiteData } from "../index/site-data.js";

const receivers = new Map<Element | null, SiteData[]>();

Object.assign(window, { skein: (data: SiteData) => receivers.get(document.currentScript)?.push(data) });

/** What one of the site's data files holds, or undefined if it could not be loaded. */
export function loadData(path: string): Promise<SiteData[] | undefined> {
  return new Promise((resolve) => {
    const script = document.createElement("script");
    receivers.set(script, []);
    const finish = (data?: SiteData[]) => {
      receivers.delete(script);
      script.remove();
      resolve(data);
    };
    script.onload = () => finish(receivers.get(script));
    script.onerror = () => finish();
    script.src = document.documentElement.dataset.root + path;
    document.head.append(script);
  });
}
