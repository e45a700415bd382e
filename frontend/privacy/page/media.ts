// WebRTC and audio fingerprinting, by the tests of Englehardt and Narayanan (2016).

import { trackPromise } from "./idle";
import { sendEvent } from "./report";
import { afterAccess, afterCall, getCallingScript, getOrInsert } from "./spy";

export function watchWebRtc(): void {
  const connection = RTCPeerConnection.prototype;
  const steps = new Map<string, Set<string>>();
  const recordStep = (step: string) => {
    const script = getCallingScript();
    if (getOrInsert(steps, script, new Set<string>()).add(step).size < 3) return;
    const detail = "Called createDataChannel and createOffer, and listened for the machine's network addresses.";
    sendEvent({ topic: "fingerprint", name: "webrtc", script, detail });
  };
  for (const name of ["createDataChannel", "createOffer"]) afterCall(connection, name, () => recordStep(name));
  afterAccess(connection, "onicecandidate", "set", (_, [handler]) => handler && recordStep("listen"));
  afterCall(connection, "addEventListener", (_, [type]) => type === "icecandidate" && recordStep("listen"));
}

export function watchAudio(): void {
  const withOscillator = new WeakSet<BaseAudioContext>();
  const rendered = new WeakSet<AudioBuffer>();
  afterCall(BaseAudioContext.prototype, "createOscillator", (context) => withOscillator.add(context));
  afterCall(window, "OscillatorNode", (_, [context]) => withOscillator.add(context));
  // A script gets its buffer from the event or from the promise, and may do so before our own `then` runs.
  afterAccess(OfflineAudioCompletionEvent.prototype, "renderedBuffer", "get", (event, _, buffer) => {
    if (withOscillator.has(event.target as BaseAudioContext)) rendered.add(buffer);
  });
  afterCall(OfflineAudioContext.prototype, "startRendering", (context, _, result: Promise<AudioBuffer>) => {
    trackPromise(result.then((buffer) => withOscillator.has(context) && rendered.add(buffer)));
  });
  for (const name of ["getChannelData", "copyFromChannel"]) {
    afterCall(AudioBuffer.prototype, name, (buffer) => {
      const detail = `Rendered an oscillator without playing it, and read the samples back with ${name}.`;
      if (rendered.has(buffer)) sendEvent({ topic: "fingerprint", name: "audio", script: getCallingScript(), detail });
    });
  }
}
