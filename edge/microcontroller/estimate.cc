// One sound speed profile on a microcontroller, from the buoy's own thermometer.
//
//   sspkeras export --microcontroller --box 30,40,150,160 --out buoy.tflite
//
// writes buoy.tflite.h. Build this file with it and with tflite-micro.

#include <cstdint>
#include <cstring>

#include "buoy.tflite.h"
#include "tensorflow/lite/micro/micro_interpreter.h"
#include "tensorflow/lite/micro/micro_mutable_op_resolver.h"

namespace tflite::micro {}  // where newer releases keep the interpreter
using namespace tflite;
using namespace tflite::micro;

constexpr int kCentre = 12;  // of the 5 x 5 stencil
// tflite-micro's own records are mostly pointers, so a 64-bit computer needs more.
alignas(16) static uint8_t arena[sizeof(void*) == 4 ? 96000 : 130000];

static MicroInterpreter* Start() {
  static MicroMutableOpResolver<SSPKERAS_OP_COUNT> ops;
#define REGISTER(add) ops.add();
  SSPKERAS_FOR_EACH_OP(REGISTER)
  static MicroInterpreter interpreter(GetModel(sspkeras_model), ops, arena, sizeof arena);
  return interpreter.AllocateTensors() == kTfLiteOk ? &interpreter : nullptr;
}

// Fills `speed` and `spread`, in m/s, at the depths in `sspkeras_depth`.
// Returns the status: 0 ok, 1 stale, 2 climatology, 3 unavailable; or -1 if the model can't run.
int EstimateProfile(float latitude, float longitude, float day_of_year, float celsius,
                    float speed[SSPKERAS_LEVELS], float spread[SSPKERAS_LEVELS]) {
  static MicroInterpreter* model = Start();
  if (model == nullptr) return -1;

  // Invoke() overwrites the inputs, so set every one each time. A mask of 0 means missing.
  for (size_t i = 0; i < model->inputs_size(); ++i) {
    std::memset(model->input(i)->data.f, 0, model->input(i)->bytes);
  }
  model->input(SSPKERAS_IN_LATITUDE)->data.f[0] = latitude;
  model->input(SSPKERAS_IN_LONGITUDE)->data.f[0] = longitude;
  model->input(SSPKERAS_IN_DAY_OF_YEAR)->data.f[0] = day_of_year;
  model->input(SSPKERAS_IN_SST)->data.f[kCentre] = celsius;
  model->input(SSPKERAS_IN_SST_MASK)->data.f[kCentre] = 1;
  if (model->Invoke() != kTfLiteOk) return -1;

  const size_t bytes = SSPKERAS_LEVELS * sizeof(float);
  std::memcpy(speed, model->output(SSPKERAS_OUT_SOUND_SPEED)->data.f, bytes);
  std::memcpy(spread, model->output(SSPKERAS_OUT_SOUND_SPEED_STD)->data.f, bytes);
  return model->output(SSPKERAS_OUT_STATUS)->data.i32[0];
}
