// The browser's own cameras.

const CAUSES = {
  NotAllowedError: "Permission to use the camera was refused. Allow it in the browser's settings for this site, and try again.",
  NotFoundError: "No camera was found. Plug one in, and try again.",
  OverconstrainedError: "That camera is gone. Plug it in, or choose another.",
  NotReadableError: "The camera is in use, or switched off. Close the program that has it, and try again.",
};

export async function openCamera(deviceId) {
  if (!navigator.mediaDevices) {
    throw new Error("Browsers allow a camera only on localhost or over HTTPS. Open the console that way, or choose a picture.");
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: deviceId ? { deviceId: { exact: deviceId } } : true });
  } catch (error) {
    throw new Error(CAUSES[error.name] ?? `The camera could not be started (${error.message}). Try again, or choose another.`);
  }
}

export const closeCamera = (stream) => stream?.getTracks().forEach((track) => track.stop());

export async function cameraChoices() {
  const devices = (await navigator.mediaDevices?.enumerateDevices()) ?? [];
  return devices
    .filter(({ kind, deviceId }) => kind === "videoinput" && deviceId)
    .map(({ label, deviceId }, place) => new Option(label || `Camera ${place + 1}`, deviceId));
}

export function frameOf(video) {
  const canvas = Object.assign(document.createElement("canvas"), { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext("2d").drawImage(video, 0, 0);
  return new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92));
}
