"""The questions of ps3. Each method of the class is one."""

from checks import sigmoid
from checks.ps3 import descent, fit, loss, parameters, prediction

QUESTIONS = [
    sigmoid.question,
    parameters.get_param,
    parameters.set_param,
    loss.compute_loss,
    descent.compute_grad,
    descent.update,
    fit.question,
    prediction.predict_prob,
    prediction.predict,
]
