import { contenders } from "../peers.mjs";

export default async function lists(bench) {
  const { measure, model, random } = bench;
  for (const { name, send, resume, multiply, list, open } of contenders(bench).filter(({ list }) => list)) {
    for (const count of name === "skein" ? [1000, 10_000] : [1000]) {
      const agent = open();
      for (const args of [send, resume])
        await model.turn([`echo ${random.words(80)}`], () => agent.run(...args, random.words(15)));
      await multiply(agent, count);
      await measure(`List ${count.toLocaleString("en-US")} sessions`, name, () => list(agent, count));
    }
  }
}
