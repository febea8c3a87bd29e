import { contenders } from "../peers.mjs";

export default async function lists(bench) {
  const { compare, model, random } = bench;
  const samplers = {};
  for (const { name, send, resume, multiply, list, open } of contenders(bench).filter(({ list }) => list)) {
    const count = name === "skein" ? 10_000 : 1000;
    const agent = open();
    for (const args of [send, resume])
      await model.turn([`echo ${random.words(80)}`], () => agent.run(...args, random.words(15)));
    await multiply(agent, count);
    samplers[name] = () => list(agent, count);
  }
  await compare("List 10,000 sessions (peers: 1,000)", samplers);
}
