/* Someone else's program: it exits 0 if the installed library passes a right backward and fails a wrong one.
 */
#include <stddef.h>
#include <vjpcheck.h>

#define FORWARD                                                                                              \
  "func.func @main(%x: tensor<3xf64>) -> tensor<3xf64> {\n%y = stablehlo.negate %x : tensor<3xf64>\nreturn " \
  "%y : tensor<3xf64>\n}"
#define BACKWARD(op)                                                                                         \
  "func.func @main(%x: tensor<3xf64>, %dy: tensor<3xf64>) -> tensor<3xf64> {\n%dx = stablehlo." op           \
  " %dy : tensor<3xf64>\nreturn %dx : tensor<3xf64>\n}"

int main(void) {
  return vjpcheck_check_stablehlo(FORWARD, BACKWARD("negate"), NULL, NULL, NULL) != VJPCHECK_PASS ||
         vjpcheck_check_stablehlo(FORWARD, BACKWARD("abs"), NULL, NULL, NULL) != VJPCHECK_FAIL;
}
