/** Lists show a tag with a `#`, so people type one. */
export const bareTag = (tag: string) => tag.replace(/^#/, "");
