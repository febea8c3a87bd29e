// Merely naming one of these globals makes Node load its whole fetch implementation, which takes 20 ms.
// skein gives each provider's client its own fetch and only JSON bodies, so it needs none of the real ones.

export class Headers extends URLSearchParams {
  append(name, value) {
    super.append(name.toLowerCase(), value);
  }
}

export class FormData {}

const lightGlobals = { __proto__: globalThis, ReadableStream: class {}, Blob: class {} };

export { lightGlobals as globalThis };
