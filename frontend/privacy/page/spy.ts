// Watches a page's calls to the browser, without changing what they do.

// biome-ignore lint/suspicious/noExplicitAny: a spy sees whatever the page passes.
type Untyped = any;
type Listener<T> = (target: T, args: Untyped[], result: Untyped) => void;

function createSpy<T>(original: Untyped, listener: Listener<T>) {
  const notifyListener = (target: T, args: unknown[], result: unknown) => {
    try {
      listener(target, args, result);
    } catch {
      // Odd arguments must not break the page.
    }
    return result as object;
  };
  // A proxy still reads as native code to a script that looks.
  return new Proxy(original, {
    apply: (call, target, args) => notifyListener(target, args, Reflect.apply(call, target, args)),
    construct: (call, args, kind) => notifyListener(undefined as T, args, Reflect.construct(call, args, kind)),
  });
}

export function afterCall<T>(owner: T | undefined, name: string, listener: Listener<T>): void {
  const methods = owner as Untyped;
  if (methods?.[name]) methods[name] = createSpy(methods[name], listener);
}

export function afterAccess<T>(owner: T, name: string, accessor: "get" | "set", listener: Listener<T>): void {
  const property = Object.getOwnPropertyDescriptor(owner, name);
  if (property?.[accessor])
    Object.defineProperty(owner, name, { ...property, [accessor]: createSpy(property[accessor], listener) });
}

const V8Error = Error as Untyped;

/** Returns the URL of the script that is running. Inline code counts as its page. */
export function getCallingScript(): string {
  const { prepareStackTrace, stackTraceLimit } = V8Error;
  V8Error.stackTraceLimit = 30;
  // A call site's file name, unlike the text of a stack, cannot be changed by a sourceURL comment.
  V8Error.prepareStackTrace = (_: Error, sites: Untyped[]) => sites.map((site) => site.getFileName());
  const files: (string | null)[] = new V8Error().stack;
  Object.assign(V8Error, { prepareStackTrace, stackTraceLimit });
  return (files.find((file) => file?.startsWith("http")) ?? document.baseURI).split("#")[0];
}

/** Defines the global `name` for the crawler. It is not enumerable, so pages do not list it. */
export function exposeFunction(name: string, value: unknown): void {
  Object.defineProperty(window, name, { value, configurable: true });
}

export function getOrInsert<K, V>(
  map: { get(key: K): V | undefined; set(key: K, value: V): unknown },
  key: K,
  initialValue: V,
): V {
  if (map.get(key) === undefined) map.set(key, initialValue);
  return map.get(key) as V;
}
