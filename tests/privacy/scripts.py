"""Test site scripts: fingerprinting techniques, similar benign scripts, and consent banners."""

from tests.support.mock_server import build_response


def make_script_response(code):
    return build_response(code, "text/javascript")


def _build_canvas_script(size=200, text="Sphinx of black quartz", extra="", read="canvas.toDataURL()"):
    return f"""{{
      const canvas = document.createElement("canvas"), pen = canvas.getContext("2d");
      canvas.width = canvas.height = {size};
      pen.fillText("{text}", 2, 12); {extra}; {read};
    }}"""


def _build_font_script(font="`12px font${n}`", text='"mmmlli"', count=50):
    return f"""{{
      const pen = document.createElement("canvas").getContext("2d");
      for (let n = 0; n < {count}; n++) {{ pen.font = {font}; pen.measureText({text}); }}
    }}"""


def _build_audio_script(
    source="context.createOscillator()", read="context.startRendering().then(done => done.getChannelData(0))"
):
    return f"""{{
      const context = new OfflineAudioContext(1, 500, 44100), source = {source};
      source.connect(context.destination); source.start(); {read};
    }}"""


def _build_webrtc_script(*steps):
    return f"{{ const peer = new RTCPeerConnection(); {'; '.join(steps)} }}"


_CHANNEL, _OFFER, _LISTEN = 'peer.createDataChannel("")', "peer.createOffer()", "peer.onicecandidate = () => {}"
_SECOND_COLOR = 'pen.fillStyle = "red"; pen.fillText("hi", 4, 14)'

# By file name, which starts with the technique.
FINGERPRINTERS = {
    "canvas-ten-characters": _build_canvas_script(16, "0123456789"),
    "canvas-two-colours": _build_canvas_script(text="hi", extra=_SECOND_COLOR),
    "canvas-image-data": _build_canvas_script(read="pen.getImageData(0, 0, 16, 16)"),
    "canvas-beside-a-drawing": _build_canvas_script(extra="pen.save()") + _build_canvas_script(),
    "canvas-in-disguise": f"eval({_build_canvas_script() + '//# sourceURL=http://innocent.invalid/a.js'!r})",
    "canvas-later": f"setTimeout(() => {_build_canvas_script()}, 900)",
    "font-fifty": _build_font_script(),
    "audio-promise": _build_audio_script(),
    "audio-event": _build_audio_script(
        "new OscillatorNode(context)",
        "context.oncomplete = event => event.renderedBuffer.getChannelData(0); context.startRendering()",
    ),
    "webrtc-handler": _build_webrtc_script(_CHANNEL, _OFFER, _LISTEN),
    "webrtc-listener": _build_webrtc_script(_CHANNEL, _OFFER, 'peer.addEventListener("icecandidate", () => {})'),
}
BENIGN_SCRIPTS = {
    "small-canvas": _build_canvas_script(15),
    "nine-characters": _build_canvas_script(text="012345678876"),
    "never-read": _build_canvas_script(read=""),
    "colour-picker": _build_canvas_script(read="pen.getImageData(0, 0, 15, 16)"),
    "chart": _build_canvas_script(extra="pen.save()"),
    "restores-afterwards": _build_canvas_script(read="canvas.toDataURL(); pen.restore()"),
    "drawing-pad": _build_canvas_script(extra='canvas.addEventListener("click", () => {})'),
    "forty-nine-fonts": _build_font_script(font="`12px font${n % 49}`", count=60),
    "fitted-headline": _build_font_script(font="`${n + 10}px serif`"),
    "word-cloud": _build_font_script(text="`word ${n}`"),
    "sound-never-read": _build_audio_script(read="context.startRendering()"),
    "resampler": _build_audio_script("context.createBufferSource()"),
    "video-call": _build_webrtc_script(_OFFER, _LISTEN),
    "feature-test": _build_webrtc_script(_CHANNEL, _OFFER),
}


def build_banner_page(banner_id, reject, accept, tracker, *, honors_rejection=True):
    """Return a page that sets `early` on load, `ads` on consent, and `sneaky` unless `honors_rejection`."""
    return f"""<title>Shop</title>
    <div id="{banner_id}" style="position:fixed;bottom:0" role="dialog">We use cookies to improve your experience.
      <button id="{reject}" onclick="choose('no')">Reject all</button>
      <button id="{accept}" onclick="choose('yes')">Accept all</button></div>
    <script>
      const answer = document.cookie.match(/answer=(\\w+)/)?.[1];
      function choose(answer) {{ document.cookie = "answer=" + answer; location.reload(); }}
      if (answer) document.getElementById("{banner_id}").remove(); else document.cookie = "early=1";
      if (answer === "yes") {{ document.cookie = "ads=1"; new Image().src = "{tracker}/ad.gif"; }}
      if (answer === "no" && {str(not honors_rejection).lower()}) localStorage.sneaky = 1;
    </script>"""


ONETRUST = ("onetrust-banner-sdk", "onetrust-reject-all-handler", "onetrust-accept-btn-handler")
